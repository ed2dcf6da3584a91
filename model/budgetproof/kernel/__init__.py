"""From the machine to `proved`. A mistake in this folder can give a wrong proof."""
