"""The default linker: candidate concepts, their features, and boosted trees."""
