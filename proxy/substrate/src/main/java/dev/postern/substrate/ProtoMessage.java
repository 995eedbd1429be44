package dev.postern.substrate;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.io.UncheckedIOException;

/** A protobuf message, read by field number. An absent field has its default value. */
record ProtoMessage(ByteString bytes) {
  private interface ValueReader<T> {
    T read(CodedInputStream in) throws IOException;
  }

  /** A message of strings or messages, numbered from 1. */
  static ProtoMessage of(ByteString... fields) {
    ByteString.Output bytes = ByteString.newOutput();
    CodedOutputStream out = CodedOutputStream.newInstance(bytes, 256);
    try {
      for (int i = 0; i < fields.length; i++) {
        out.writeBytes(i + 1, fields[i]);
      }
      out.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new ProtoMessage(bytes.toByteString());
  }

  ProtoMessage message(int number) throws IOException {
    return new ProtoMessage(
        field(
            number,
            WireFormat.WIRETYPE_LENGTH_DELIMITED,
            CodedInputStream::readBytes,
            ByteString.EMPTY));
  }

  String string(int number) throws IOException {
    return message(number).bytes().toStringUtf8();
  }

  long varint(int number) throws IOException {
    return field(number, WireFormat.WIRETYPE_VARINT, CodedInputStream::readInt64, 0L);
  }

  /** A field that repeats or has another type means that the schema has changed. */
  private <T> T field(int number, int wireType, ValueReader<T> reader, T absent)
      throws IOException {
    CodedInputStream in = bytes.newCodedInput();
    T value = null;
    for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
      if (WireFormat.getTagFieldNumber(tag) != number) {
        in.skipField(tag);
      } else if (value == null && WireFormat.getTagWireType(tag) == wireType) {
        value = reader.read(in);
      } else {
        throw new InvalidProtocolBufferException("field " + number + " has an unknown shape");
      }
    }
    return value == null ? absent : value;
  }
}
