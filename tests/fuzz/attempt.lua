-- Calls a function of the library, which must succeed or else refuse in its own words.

-- The library's refusals name the first line outside it, and Lua's own errors a line within it, or none.
local function is_refusal(problem)
  return type(problem) == "string" and problem:find "^[^\n]*/fuzz/[%w_/]+%.lua:%d+: "
end

local function judge(problem)
  local is_fault = not is_refusal(problem)
    or problem:find "gpux/[%w_/]+%.lua:%d+:"
    or problem:find "bad argument"
    or problem:find "more memory"
  return is_fault and debug.traceback(tostring(problem), 2) or false
end

---Gives the function's result, or nil if it refused.
return function(action, ...)
  local succeeded, outcome = xpcall(action, judge, ...)
  if not succeeded and outcome then
    error(outcome, 0)
  end
  return succeeded and outcome or nil
end
