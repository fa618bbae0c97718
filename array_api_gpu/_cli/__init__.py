"""The commands of `python -m array_api_gpu`."""
