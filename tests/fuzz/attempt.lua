-- Calls a function of the library, which must succeed or else refuse in its own words.

-- The library's refusals name the first line outside it, and Lua's own errors a line within it, or none.
local function is_refusal(problem)
  return type(problem) == "string" and problem:find "^[^\n]*/fuzz/[%w_/]+%.lua:%d+: "
end

-- Faults within a refusal's text. libFuzzer would learn plain words from their comparison, and put them in an input.
local SIGNS = { "gpux/[%w_/]+%.lua:%d+:", "bad%sargument", "needs%smore%smemory" }

local function judge(problem)
  local is_fault = not is_refusal(problem)
  for _, sign in ipairs(SIGNS) do
    is_fault = is_fault or problem:find(sign)
  end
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
