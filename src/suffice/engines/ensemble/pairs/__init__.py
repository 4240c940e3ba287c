"""Two inputs that share most features and get different predictions from a sum of trees."""
