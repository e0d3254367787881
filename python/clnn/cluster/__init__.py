"""The clnn-cluster command, which spreads files or cameras over a Ray cluster."""
