/* The elementwise functions of one operand that formats have just as tactus does, and their names
 * there. Readers and writers make their rows from this, and a format that is not listed for a
 * function refuses it by name. */
#ifndef TAC_IO_COMMON_FUNCTIONS_H
#define TAC_IO_COMMON_FUNCTIONS_H

// clang-format off
#define TAC_PLAIN_FUNCTIONS(ONNX, NNEF, MIL)                                                       \
    ONNX(abs, "Abs")          NNEF(abs, "abs")          MIL(abs, "abs")                            \
    ONNX(acos, "Acos")        NNEF(acos, "acos")        MIL(acos, "acos")                          \
    ONNX(acosh, "Acosh")      NNEF(acosh, "acosh")                                                 \
    ONNX(asin, "Asin")        NNEF(asin, "asin")        MIL(asin, "asin")                          \
    ONNX(asinh, "Asinh")      NNEF(asinh, "asinh")                                                 \
    ONNX(atan, "Atan")        NNEF(atan, "atan")        MIL(atan, "atan")                          \
    ONNX(atanh, "Atanh")      NNEF(atanh, "atanh")      MIL(atanh, "atanh")                        \
    ONNX(ceil, "Ceil")        NNEF(ceil, "ceil")        MIL(ceil, "ceil")                          \
    ONNX(cos, "Cos")          NNEF(cos, "cos")          MIL(cos, "cos")                            \
    ONNX(cosh, "Cosh")        NNEF(cosh, "cosh")        MIL(cosh, "cosh")                          \
    ONNX(exp, "Exp")          NNEF(exp, "exp")          MIL(exp, "exp")                            \
    ONNX(floor, "Floor")      NNEF(floor, "floor")      MIL(floor, "floor")                        \
    ONNX(log, "Log")          NNEF(log, "log")                                                     \
    ONNX(neg, "Neg")          NNEF(neg, "neg")                                                     \
    ONNX(sigmoid, "Sigmoid")  NNEF(sigmoid, "sigmoid")  MIL(sigmoid, "sigmoid")                    \
    ONNX(sign, "Sign")        NNEF(sign, "sign")        MIL(sign, "sign")                          \
    ONNX(sin, "Sin")          NNEF(sin, "sin")          MIL(sin, "sin")                            \
    ONNX(sinh, "Sinh")        NNEF(sinh, "sinh")        MIL(sinh, "sinh")                          \
    ONNX(sqrt, "Sqrt")        NNEF(sqrt, "sqrt")        MIL(sqrt, "sqrt")                          \
    ONNX(tan, "Tan")          NNEF(tan, "tan")          MIL(tan, "tan")                            \
    ONNX(tanh, "Tanh")        NNEF(tanh, "tanh")        MIL(tanh, "tanh")
// clang-format on

#define TAC_OTHER_FORMAT(function, name)
#define TAC_ONNX_FUNCTIONS(ROW) TAC_PLAIN_FUNCTIONS(ROW, TAC_OTHER_FORMAT, TAC_OTHER_FORMAT)
#define TAC_NNEF_FUNCTIONS(ROW) TAC_PLAIN_FUNCTIONS(TAC_OTHER_FORMAT, ROW, TAC_OTHER_FORMAT)
#define TAC_MIL_FUNCTIONS(ROW) TAC_PLAIN_FUNCTIONS(TAC_OTHER_FORMAT, TAC_OTHER_FORMAT, ROW)

#endif
