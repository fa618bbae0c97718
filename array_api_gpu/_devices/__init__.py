"""Domains, devices, placement and the transfer path."""
