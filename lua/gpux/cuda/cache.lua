-- What the toolkit has made before: one file a result, named by a hash of all that it depends on.
-- Files are renamed into place and carry a checksum, so any number of processes can share them.
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"
local literal = require "gpux.base.literal"
local options = require "gpux.base.options"

local cache = {}

-- A sweep's workers inherit it, so that a fresh run still compiles each thing only once.
local THIS_RUN = core.unique()

---@param name string
---@param rest string
---@return string?
local function under(name, rest)
  local value = os.getenv(name)
  return value and value ~= "" and value .. rest or nil
end

---@return string? # nil if it cannot be made
function cache.folder()
  local folder = under("GPUX_CACHE", "") or under("XDG_CACHE_HOME", "/gpux") or under("HOME", "/.cache/gpux")
  if folder and pcall(files.make_folder, folder) then
    return files.absolute(folder)
  end
  check.warn "compiled CUDA code is not kept; set GPUX_CACHE to a folder that can be written"
  return nil
end

---@param path string
---@return any
local function read(path)
  local checksum, text = (files.peek(path) or ""):match "^(%x+)\n(.*)"
  return checksum and checksum == core.hash(text) and literal.decode(text) or nil
end

---Waits for any process that is making the same thing. That only saves work: nothing depends on it.
---@param folder string
---@param hash string
---@return file*? # to close when done
local function lock(folder, hash)
  local locks = io.open(folder .. "/locks", "ab")
  if locks then
    files.wait_for_lock(locks, tonumber(hash:sub(1, 7), 16))
  end
  return locks
end

---With `--fresh`, in `gpux verify` and in a Slurm job, only what this run has made counts.
---@param key any plain data
---@param make fun(): any, string? plain data; or nil and a reason, which are not kept
---@return any
---@return string? reason
function cache.get(key, make)
  local folder, hash = cache.folder(), core.hash(literal.encode(key))
  if not folder then
    return make()
  end
  local _ <close> = lock(folder, hash)
  local path = folder .. "/" .. hash
  local known, run = read(path), options.job or THIS_RUN
  if known and (known.run == run or not (options.fresh or options.job)) then
    return known.made
  end
  local made, reason = make()
  if made then
    local text = literal.encode { made = made, run = run }
    pcall(files.write, path, core.hash(text) .. "\n" .. text)
  end
  return made, reason
end

return cache
