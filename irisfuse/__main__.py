"""`python -m irisfuse`."""

from irisfuse.cli import main

main()
