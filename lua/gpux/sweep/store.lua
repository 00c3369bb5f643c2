-- A study's finished points: one file each, named by its key and renamed into place, so that the
-- folder is safe under a kill, for several runs at once, and on a cluster's shared disk.
local files = require "gpux.base.files"
local lfs = require "lfs"
local record = require "gpux.sweep.record"

---@class gpux.Store
---@field folder string
---@field private claims file*?
local Store = {}
Store.__index = Store

---@param study_folder string
---@return gpux.Store
function Store.new(study_folder)
  return setmetatable({ folder = study_folder .. "/points" }, Store)
end

function Store:prepare()
  files.make_folder(self.folder)
  files.remove_partials(self.folder)
  self.claims = io.open(self.folder .. "/claims", "ab")
end

---@param key string
---@return gpux.Record?
function Store:get(key)
  return record.parse(files.peek(self.folder .. "/" .. key))
end

---@param key string
---@param finished gpux.Record
function Store:put(key, finished)
  files.write(self.folder .. "/" .. key, finished.text)
end

---@param key string
---@return integer
local function byte_of(key)
  return tonumber(key:sub(1, 7), 16)
end

---Tells other runs that this one computes the point. A claim is a lock on one byte of a shared
---file, so it ends with its process. It only saves work: nothing depends on it.
---@param key string
---@return boolean is_ours
function Store:claim(key)
  return self.claims ~= nil and lfs.lock(self.claims, "w", byte_of(key), 1) == true
end

---@param key string
function Store:release(key)
  if self.claims then
    lfs.unlock(self.claims, byte_of(key), 1)
  end
end

-- Past the bytes of all keys.
local STUDYS_BYTE = 1 << 28

---Waits until no other run is writing its study, and keeps them waiting until the store is closed.
function Store:claim_study()
  if self.claims then
    files.wait_for_lock(self.claims, STUDYS_BYTE)
  end
end

function Store:close()
  if self.claims then
    self.claims:close()
  end
end

return Store
