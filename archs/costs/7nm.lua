-- The differences from 12nm.lua, which says what each entry means. Tags: docs/estimates.md.
return {
  base = "12nm",
  description = "TSMC N7 with HBM2e, as in A100",
  scale = {
    logic = 28.9 / 96.3, -- [KM]
    sram = 0.027 / 0.074, -- [SR]
    logic_energy = 1 / 1.5, -- back to [JO]'s own figures
    sram_energy = 1 / 1.3, -- the same
    wire_energy = 0.85, -- estimate
  },
  ["voltage.per_ghz"] = 0.65 / 1.7, -- estimate: 1 V at 1.7 GHz
  ["energy.chip.clock"] = 110, -- estimate: 5nm.lua's, by density and logic_energy
  ["energy.chip.static"] = 0.11, -- estimate: between 12nm.lua's and 5nm.lua's
  ["energy.dram.static"] = 8 / 408, -- estimate: 8 W a stack, as on V100
  ["area.dram.phy"] = 10.45e6 / 408, -- [LC] for a stack, which gives A100 408 GB/s
}
