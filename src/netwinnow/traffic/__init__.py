"""From packets and sensor logs to flows and their features."""
