"""RetinaNet, for `reefmap map --model` and `reefmap detect`."""
