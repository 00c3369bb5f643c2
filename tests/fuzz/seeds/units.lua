-- Each key with its value on a preset, and every way of writing a quantity.
local core = require "gpux.core"
local gpux = require "gpux"

local seeds = {
  words = { "KiB", "kB", "GB/s", "TiB/s", "B/cycle", "GHz", "ns", "\u{B5}s", "\u{3BC}", "\u{A0}", "cycles", "e-19" },
  "clock=1.5 GHz\nl2.bandwidth=2048B/clk\ndram.latency=250ns\nsm.shared.carveouts=0, 8KiB",
  "sms==9223372036854775807\nclock=~1e9\ndram.bandwidth=9999999999999999999e-9PB/s",
  "sm.warp_sise=64\nl2=1",
}

local arch = gpux.arch "a100"
for index, key in ipairs(core.keys()) do
  local value = arch --[[@as any]]
  for part in key.name:gmatch "[^.]+" do
    value = value[part]
  end
  seeds[#seeds + 1] = ("#%d=%s"):format(index - 1, type(value) == "table" and table.concat(value, ",") or value)
  for bound in key.allowed:gmatch "%d[%w/]*" do
    seeds[#seeds + 1] = ("#%d=%s"):format(index - 1, bound)
  end
end

return seeds
