/* The extension module, llvmplug.machine._core. It has no state. */
#include "bindings.h"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_core"};

PyMODINIT_FUNC PyInit__core(void) {
  PyObject *module = PyModule_Create(&definition);
  PyMethodDef *tables[] = {calibrate_functions, chain_functions, code_functions,
                           decoder_functions,   flow_functions,  instruction_functions,
                           replay_functions,    route_functions, simulator_functions,
                           sketch_functions,    stride_functions};
  for (size_t i = 0; module && i < sizeof tables / sizeof *tables; i++)
    if (PyModule_AddFunctions(module, tables[i]) < 0)
      Py_CLEAR(module);
  return module;
}
