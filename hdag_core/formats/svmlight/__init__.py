"""The files and flags of SVM-light-TK."""
