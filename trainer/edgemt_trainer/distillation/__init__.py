"""Small students made from a teacher."""
