"""The learned dialogue of the AmbiRefer3D paper: its generated data, its network and its training."""
