"""Other tools' files, one module for each. Every change of origin or unit happens here."""
