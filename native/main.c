#include "backend.h"
#include "cli.h"

int main(int argc, char **argv) {
    return evtok_cli_main(argc, argv, evtok_native_backend());
}
