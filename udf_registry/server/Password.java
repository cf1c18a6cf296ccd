import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import javax.security.sasl.AuthenticationException;
import org.apache.hive.service.auth.PasswdAuthenticationProvider;

/** Admits any user who has the one password. The JVM is told only a salted digest of it. */
public class Password implements PasswdAuthenticationProvider {
  private static volatile String salt;
  private static volatile byte[] digest;

  public void expect(String salt, byte[] digest) {
    Password.salt = salt;
    Password.digest = digest;
  }

  public void Authenticate(String user, String given) throws AuthenticationException {
    try {
      byte[] salted = (salt + given).getBytes(StandardCharsets.UTF_8);
      if (digest != null && MessageDigest.isEqual(MessageDigest.getInstance("SHA-256").digest(salted), digest)) return;
    } catch (java.security.NoSuchAlgorithmException error) {
      throw new AuthenticationException("no SHA-256", error);
    }
    throw new AuthenticationException("wrong password");
  }
}
