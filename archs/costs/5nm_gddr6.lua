-- The differences from 5nm.lua; 12nm.lua says what each entry means. Tags: docs/estimates.md.
return {
  base = "5nm",
  description = "TSMC N5 with GDDR6, as in L40",
  ["voltage.per_ghz"] = 0.65 / 2.7, -- estimate: a graphics chip's shorter stages reach 2.7 GHz at 1 V
  ["energy.dram.static"] = 32.3 / 900, -- estimate: as 12nm.lua's
  ["area.dram.phy"] = 1.625 * 10.45e6 / 256, -- [RA] 1.5 to 1.75 times that of [LC]'s stack at HBM2's 256 GB/s
  ["area.dram.channel"] = 552743000 / 28.9 / 8, -- estimate: as [LC]'s HBM2e channel, which is about as fast
  ["energy.dram.byte"] = 8 * (7.5 - 1.21), -- [MI] 7.5 pJ a bit, less [OC]'s share for opening rows
}
