"""One frozen class per kernel. Its fields are its JSON form."""
