"""The column lane: a shortcut past orjson, for the lines that it can prove give the row lane's result."""
