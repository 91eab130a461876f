"""From files and frames to a Dataset, and from any input to the Table that learners see."""
