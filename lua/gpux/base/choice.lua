-- Some of the items of a numbered list, as a parameter names them: "all", 3, "1,4-6", "2-" or { 1, 3 }.
local check = require "gpux.base.check"

---@param choice any
---@return any[]
local function items_of(choice)
  if type(choice) ~= "string" then
    return type(choice) == "table" and choice or { choice }
  end
  local function hide_commas(brackets)
    return brackets:gsub(",", "\0")
  end
  local items = {}
  for item in (choice:gsub("%b<>", hide_commas):gsub("%b()", hide_commas) .. ","):gmatch "%s*([^,]-)%s*," do
    items[#items + 1] = item:gsub("%z", ",")
  end
  return items
end

---@param item any
---@param count integer
---@return number? first
---@return number? last
local function range_of(item, count)
  if type(item) == "number" then
    return math.tointeger(item), item
  end
  local first, dash, last = tostring(item):match "^(%d+)%s*(%-?)%s*(%d*)$"
  if not first or (dash == "" and last ~= "") then
    return nil
  end
  return tonumber(first), tonumber(dash == "" and first or last) or count
end

---@param what string
---@param choice any also "none"
---@param count integer
---@param named? fun(name: string): integer[] the items that a name stands for
---@param needs_one? boolean refuses a choice of nothing
---@return table<integer, true> # by number, from 1
return function(what, choice, count, named, needs_one)
  local expected = ('"all", %s%sor numbers from 1 to %d as in 1 or "1,4-6"'):format(
    needs_one and "" or '"none", ',
    named and "names, " or "",
    count
  )
  local chosen = {}
  for _, item in ipairs(choice == "none" and {} or items_of(choice)) do
    local first, last = range_of(item, count)
    if item == "all" then
      first, last = 1, count
    elseif named and type(item) == "string" and item:find "^[%a_:]" then
      first, last = 1, 0
      for _, number in ipairs(named(item)) do
        chosen[number] = true
      end
    elseif not (first and first >= 1 and first <= last and last <= count) then
      check.wrong(what, choice, expected)
    end
    for number = first --[[@as integer]], last do
      chosen[number] = true
    end
  end
  if needs_one and not next(chosen) then
    check.wrong(what, choice, expected)
  end
  return chosen
end
