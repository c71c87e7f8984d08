"""The pages, and the forms that they post."""
