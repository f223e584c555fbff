"""What cameras and ID systems deliver: stills, records, frames of both eyes, and streams."""
