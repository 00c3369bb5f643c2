-- What these programs share.
local gpux = require "gpux"

local common = {}

common.small = gpux.arch("a100"):with {
  name = "small",
  sms = 2,
  l2 = { size = "256KiB", slices = 2 },
  ["dram.channels"] = 2,
}

common.saxpy = gpux.kernel("saxpy", { "n:i32", "a:f32", "x:f32*", "y:f32*" }, function(k, n, a, x, y)
  local i = k.block.x * k.block_dim.x + k.thread.x
  k:when(i:lt(n), function()
    y[i] = a * x[i] + y[i]
  end)
end)

function common.same(got, wanted, what)
  if type(got) == "table" and type(wanted) == "table" and not getmetatable(wanted) then
    common.same(#got, #wanted, (what or "a list") .. "'s length")
    for i, item in ipairs(wanted) do
      common.same(got[i], item, ("%s[%d]"):format(what or "a list", i))
    end
  elseif got ~= wanted then
    error(("%s is %s, and should be %s"):format(what or "a value", got, wanted), 2)
  end
end

function common.at(t, path)
  for name in path:gmatch "[^.]+" do
    t = t and t[name]
  end
  return t
end

-- `types` has, for "integer", "number" or any other type, the dotted names of the fields that are of it.
function common.has(t, types)
  for wanted, names in pairs(types) do
    for name in names:gmatch "%S+" do
      local value = common.at(t, name)
      if type(value) ~= wanted and math.type(value) ~= wanted then
        error(("%s is %s, and should be of type %s"):format(name, value, wanted), 2)
      end
    end
  end
end

function common.lists(list, names)
  for name in names:gmatch "%S+" do
    assert((" " .. table.concat(list, " ") .. " "):find(" " .. name .. " ", 1, true), name .. " is not listed")
  end
end

function common.write(path, text)
  assert(io.open(path, "wb")):write(text):close()
  return path
end

function common.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function common.contains(text, part)
  if not text:find(part, 1, true) then
    error(("'%s' is not in: %s"):format(part, text:sub(1, 2000)), 2)
  end
end

function common.quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

function common.is_installed(program)
  return os.execute(("command -v %s >/dev/null"):format(program))
end

return common
