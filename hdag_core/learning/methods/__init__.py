"""The ways to train: on the whole matrix, on listed features, on landmarks, or on screened examples."""
