# cmake -DINPUT=FILE -DOUTPUT=FILE.c -DNAME=SYMBOL -P embed.cmake
# Writes C that defines the bytes `NAME` and their count `NAME_size`. Without INPUT there are none.

set(hex "")
if(INPUT)
    file(READ ${INPUT} hex HEX)
endif()
string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," hex "${hex}")
file(WRITE ${OUTPUT} "#include <stddef.h>
const unsigned char ${NAME}[] = {\n${hex}0};
const size_t ${NAME}_size = sizeof ${NAME} - 1;\n")
