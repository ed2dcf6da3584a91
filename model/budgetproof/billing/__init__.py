"""What a real call used, as providers and logs report it, and the price at which it is booked."""
