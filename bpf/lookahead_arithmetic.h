// The micro-ops that compute. Operands are shifted to the top of 64 bits, where carry, sign and
// overflow fall in the same place for every width.
#pragma once

#include "lookahead_machine.h"

#define LOW_BITS 0x0101010101010101ULL
#define HIGH_BITS 0x8080808080808080ULL

// Returns x != 0 without a comparison, which would double the paths that the verifier explores.
static __always_inline __u64 nonzero(__u64 x)
{
	__u64 negated = -x;
	opaque(negated);
	return (x | negated) >> 63;
}

static __always_inline __u64 ones(__u64 x)
{
	x -= x >> 1 & 0x55 * LOW_BITS;
	x = (x & 0x33 * LOW_BITS) + (x >> 2 & 0x33 * LOW_BITS);
	return ((x + (x >> 4)) & 0x0f * LOW_BITS) * LOW_BITS >> 56;
}

static __always_inline __u64 leading_zeros(__u64 x)
{
#pragma unroll
	for (int shift = 1; shift < 64; shift *= 2)
		x |= x >> shift;
	return ones(~x);
}

static __always_inline __u64 high_product(__u64 x, __u64 y)
{
	__u64 x0 = (__u32)x, x1 = x >> 32, y0 = (__u32)y, y1 = y >> 32;
	__u64 middle = x1 * y0 + (x0 * y0 >> 32);
	return x1 * y1 + (middle >> 32) + ((x0 * y1 + (__u32)middle) >> 32);
}

static __always_inline __u64 sign_of(__u64 x)
{
	return (__s64)x >> 63;
}

static __always_inline __u64 high_signed_product(__u64 x, __u64 y)
{
	return high_product(x, y) - (sign_of(x) & y) - (sign_of(y) & x);
}

static __always_inline __u64 negate_if(__u64 sign, __u64 x)
{
	return (x ^ sign) - sign;
}

static __always_inline __u64 equal_bytes(__u64 x, __u64 y)
{
	__u64 differ = x ^ y;
	differ |= (differ & ~HIGH_BITS) + ~HIGH_BITS;
	return ((~differ & HIGH_BITS) >> 7) * 0xff;
}

static __always_inline enum stop compute(struct machine *m, const struct op *op, __u64 a, __u64 b, __u64 known)
{
	__u64 pad = pad_of(op), x = a << pad, y = b << pad;
	__u64 result, carry = 0, overflow = 0, written = op->flags, count = b & (pad ? 31 : 63);

	switch (op->code) {
	case OP_ADD_CARRY:
		carry = m->flags & CARRY;
		known &= m->known_flags;
		// fall through
	case OP_ADD:
		result = x + y + (carry << pad);
		carry = ((x & y) | ((x | y) & ~result)) >> 63;
		overflow = ((x ^ result) & (y ^ result)) >> 63;
		break;
	case OP_SUB_BORROW:
		carry = m->flags & CARRY;
		known &= m->known_flags;
		// fall through
	case OP_SUB:
		result = x - y - (carry << pad);
		carry = ((~x & y) | (~(x ^ y) & result)) >> 63;
		overflow = ((x ^ y) & (x ^ result)) >> 63;
		break;
	case OP_AND:
		result = x & y;
		break;
	case OP_OR:
		result = x | y;
		break;
	case OP_XOR:
		result = x ^ y;
		break;
	case OP_SHIFT_LEFT:
		result = x << count;
		carry = x << ((count - 1) & 63) >> 63;
		goto shifted;
	case OP_SHIFT_RIGHT:
		result = x >> pad >> count << pad;
		carry = x >> pad >> ((count - 1) & 63) & 1;
		goto shifted;
	case OP_SHIFT_SIGNED:
		result = (__u64)((__s64)x >> pad >> count) << pad;
		carry = (__s64)x >> pad >> ((count - 1) & 63) & 1;
	shifted:
		written &= -(nonzero(count) | (known ^ 1));
		break;
	case OP_ROTATE_RIGHT:
		count = b & (63 - pad);
		result = x >> pad >> count << pad | x << (63 - pad - count) << 1;
		break;
	case OP_EXTEND:
		result = (__u64)((__s64)(a << (b & 63)) >> (b & 63)) << pad;
		break;
	case OP_MUL:
		y = (__s64)y >> pad;
		result = x * y;
		carry = overflow = nonzero(high_signed_product(x, y) ^ sign_of(result));
		break;
	case OP_MUL_HIGH:
		result = high_product(x, y >> pad) << pad;
		carry = overflow = nonzero(result);
		break;
	case OP_MUL_HIGH_SIGNED:
		result = high_signed_product(x, (__s64)y >> pad) << pad;
		break;
	case OP_DIV:
		known &= is_known(m, op->dst) & ~nonzero(m->regs[op->dst] << pad) & nonzero(y);
		result = x / y << pad;
		break;
	case OP_DIV_SIGNED:
		known &= is_known(m, op->dst) & ~nonzero((m->regs[op->dst] ^ sign_of(x)) << pad) & nonzero(y);
		result = negate_if(sign_of(x ^ y), negate_if(sign_of(x), x) / negate_if(sign_of(y), y)) << pad;
		break;
	case OP_SWAP:
		result = __builtin_bswap64(x >> pad);
		break;
	case OP_ONES:
		result = ones(x) << pad;
		break;
	case OP_TRAILING_ZEROS:
		result = ones(((a - 1) & ~a) << pad) << pad;
		carry = nonzero(x) ^ 1;
		break;
	case OP_LEADING_ZEROS:
		result = (leading_zeros(x >> pad) - pad) << pad;
		carry = nonzero(x) ^ 1;
		break;
	case OP_EQUAL_BYTES:
		result = equal_bytes(a, b);
		break;
	case OP_BYTE_SIGNS:
		result = b << 8 | (a & HIGH_BITS) * 0x0002040810204081 >> 56;
		break;
	default:
		return STOP_UNSUPPORTED;
	}

	set(m, op->dst, result >> pad, known);
	__u64 flags = carry * CARRY | (nonzero(result) ^ 1) * ZERO | (result >> 63) * SIGN | overflow * OVERFLOW;
	m->flags = (m->flags & ~written) | (flags & written);
	m->known_flags = (m->known_flags & ~written) | (written & ~op->aux & -known);
	return GO_ON;
}
