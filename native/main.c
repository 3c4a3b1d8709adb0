#include "backend.h"
#include "cli.h"

int main(int argc, char **argv) {
    int status = evtok_cli_main(argc, argv, evtok_native_backend(), NULL);
    evtok_native_finish();
    return status;
}
