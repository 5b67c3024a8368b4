"""A seeded, made-up world, written as dumps or served as the three APIs."""
