#include "bindings.h"

PyMethodDef simulator_functions[] = {{NULL, NULL, 0, NULL}};
