"""What judges a candidate, and what keeps that judgement honest."""
