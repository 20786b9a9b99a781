// A library may keep a driver's function in a global variable of the same name. The dynamic linker
// binds that name to this library's function, which the library would then write over.
#pragma once

namespace pacue {

// Binds such names to their variables again, in the libraries loaded since the last call.
void give_back_variables();

bool is_variable(const void* address);

}  // namespace pacue
