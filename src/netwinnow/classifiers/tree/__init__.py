"""The one tree grower and its flat predictor, cut by stage."""
