"""Reading and writing the tables of a gallery file, with one module for each kind of record."""
