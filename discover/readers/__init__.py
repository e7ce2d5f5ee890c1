"""Users' files in, arrays and sentences out."""
