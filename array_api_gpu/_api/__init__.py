"""`Array`, and one module for each chapter of the standard. It knows no back end."""
