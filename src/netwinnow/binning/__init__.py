"""From values to small integer bins, and counts over them."""
