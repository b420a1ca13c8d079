"""The demo: generated samples, and all that goes with them."""
