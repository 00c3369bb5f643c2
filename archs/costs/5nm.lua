-- The differences from 12nm.lua, which says what each entry means. Tags: docs/estimates.md.
-- NVIDIA's 4N is taken to be N5.
return {
  base = "12nm",
  description = "TSMC N5 with HBM3, as in H100",
  scale = {
    logic = 28.9 / 138.2, -- [KM]
    sram = 0.021 / 0.074, -- [SR]
    logic_energy = 0.7 / 1.5, -- [TS] 30% below N7
    sram_energy = 0.85 / 1.3, -- estimate: half of that gain
    wire_energy = 0.7, -- estimate
  },
  ["voltage.per_ghz"] = 0.65 / 1.98, -- estimate: 1 V at H100's clock
  ["energy.chip.clock"] = 86, -- [H100]
  ["energy.chip.static"] = (125 - 40) / 545, -- [H100] its power at rest less DRAM's, over its estimated area
  ["energy.dram.static"] = 40 / 3352, -- estimate: 8 W a stack, as on V100
  ["area.dram.phy"] = 10.45e6 / 670, -- estimate: as large as [LC]'s HBM2e stack, and 670 GB/s on H100
  ["area.dram.channel"] = 552743000 / 28.9 / 16, -- estimate: [LC]'s controller, over HBM3's 16 channels
}
