"""From trees to other trees, to tokens and to views."""
