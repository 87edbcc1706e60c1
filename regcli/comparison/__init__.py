"""What `compare` tries, and how it ranks and tests them."""
