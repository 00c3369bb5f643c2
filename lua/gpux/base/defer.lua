-- `local _ <close> = defer(action)` runs the action when the scope ends, however it does.
local Deferred = {}

function Deferred:__close(problem)
  self.action(problem)
end

---@param action fun(problem: any) gets the error that is on its way up, if any
---@return table
return function(action)
  return setmetatable({ action = action }, Deferred)
end
