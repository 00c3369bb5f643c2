-- The engine's table of architecture keys, read once.

---@type gpux.Key[]
return require("gpux.core").keys()
