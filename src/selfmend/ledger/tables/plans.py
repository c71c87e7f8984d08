"""What plans keep beyond their journal."""
