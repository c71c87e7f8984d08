"""The checks that judge a candidate, and the guards that stop it from tampering with them."""
