"""All that decides the output, frozen before work starts, and the records of earlier runs that it rests on."""
